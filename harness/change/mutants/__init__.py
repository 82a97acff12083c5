"""Small faults in the code, and whether the checks notice them."""
