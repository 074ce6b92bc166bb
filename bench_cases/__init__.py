"""Songs, reference edits, instructions and the suites made of them."""
