"""`recover`. The module `search` opens with the method."""
