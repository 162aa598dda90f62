"""What can be proved about a trained network: certificates, explanations and rules."""
