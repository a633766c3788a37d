"""One module for each rule of the workflow, with the function of its name."""
