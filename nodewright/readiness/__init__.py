"""What stands between a workflow and a picture on this machine, and the least costly way past each thing."""
