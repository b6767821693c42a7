"""Online learning and bandit rules on arrays. Nothing here knows about radio.

Every learner is batched over leading axes. Losses and rewards are plain numbers, and time is
counted in rounds, unless stated. The public names are listed in `__init__.pyi`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
