"""The refined pursuit: positions and amplitudes off any grid."""
