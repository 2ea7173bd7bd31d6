"""The trained networks that the paper compares GenSearch with: ResNet-18, pix2pix and zero-shot CLIP."""

from gensearch_study.baselines.school import School
from gensearch_study.baselines.trained import Pix2pix, PlainClassifier, ResNet
from gensearch_study.baselines.zero_shot import ZeroShot

__all__ = ["Pix2pix", "PlainClassifier", "ResNet", "School", "ZeroShot"]
