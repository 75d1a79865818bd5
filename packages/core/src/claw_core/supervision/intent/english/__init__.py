"""The English rules, which answer when there is no intent model. Where they are in doubt, they say no."""
