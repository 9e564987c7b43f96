"""The vector code that runs a program of layers. It is compiled once, and serves every model."""
