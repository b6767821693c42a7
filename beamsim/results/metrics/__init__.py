"""Every metric, declared once. `base.py` says how, and `registry.py` lists them."""
