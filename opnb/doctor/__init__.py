"""`opnb doctor`: tries each part for real, and says how to repair it."""
