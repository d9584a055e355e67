"""The objective gate, the runner and schemes."""
