"""Plans a recipe as tasks on storage, and runs them."""
