"""The stored results, marks and history of one class, and the grades that follow from them."""
