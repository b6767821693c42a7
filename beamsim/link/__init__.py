"""The link stage: turns the beams that a cell served into SINR, rate and shares of air time."""
