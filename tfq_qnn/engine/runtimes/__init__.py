"""What runs a plan: `native` on a CPU, and `graph` in the ops of a framework."""
