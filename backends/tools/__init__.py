"""Code that runs in the child but stays out of repros: it fetches IR and lists passes."""
