"""What a memory model is: symbols, declaration, compilation and the catalog."""
