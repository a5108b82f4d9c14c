"""Steps, conditions, and the Controller that runs them."""
