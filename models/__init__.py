"""The examples, and the script that remakes them."""
