"""Monte-Carlo studies: the config model, the plan, and one function for each workflow rule."""
