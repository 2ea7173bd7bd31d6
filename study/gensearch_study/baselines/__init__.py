"""The trained networks that the paper compares GenSearch with: ResNet-18, pix2pix and zero-shot CLIP.

Start with `trained.py` and `zero_shot.py`, which have them as observers. `network_store.py` keeps trained networks on
the disk, `training.py` trains them, and `networks.py` has their layers.
"""

from gensearch_study.baselines.network_store import NetworkStore
from gensearch_study.baselines.trained import Pix2pix, PlainClassifier, ResNet
from gensearch_study.baselines.zero_shot import ZeroShot

__all__ = ["NetworkStore", "Pix2pix", "PlainClassifier", "ResNet", "ZeroShot"]
