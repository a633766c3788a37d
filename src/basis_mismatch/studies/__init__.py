"""Monte-Carlo studies: their config, their trials and their figures."""
