"""One list of scenarios for the Java, Node and Python clients. driver.py says how a client takes part."""
