"""A stimulus as the browser gets it. Its name, or the order of its dots, could give it away, so it has neither."""

import base64
from typing import Any

from PIL import Image

from gensearch_core.showing.pictures import as_png
from gensearch_study.stimuli import Stimuli


def shown(stimuli: Stimuli, name: str) -> dict[str, Any]:
    """Return the JSON fields from which the page paints a stimulus: its dots, or a picture in their place."""
    if name in stimuli.pictures:
        picture = stimuli.pictures[name]
        encoded = base64.b64encode(as_png(Image.fromarray(picture))).decode()
        is_photograph = picture.ndim == 3
        return {"dots": [], "picture": f"data:image/png;base64,{encoded}", "smooth": is_photograph}
    constellation = stimuli.constellations[name]
    if fine := constellation.fine:
        return {"dots": sorted(fine.places.round(3).tolist()), "dot_scale": 1 / fine.scale}
    return {"dots": sorted(constellation.dots.tolist())}
