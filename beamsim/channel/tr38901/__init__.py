"""The channel models of 3GPP TR 38.901: CDL, UMi, UMa and InH."""
