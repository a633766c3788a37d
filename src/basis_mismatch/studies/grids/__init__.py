"""Studies whose truth is a sparse vector on a grid."""
