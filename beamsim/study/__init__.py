"""Many simulations of one scenario: sweeps, tuning, and the Gymnasium environments."""
