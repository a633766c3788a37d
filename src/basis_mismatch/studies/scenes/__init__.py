"""Studies of a scene: sources in physical units, which belong to no grid."""
