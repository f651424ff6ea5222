"""A VLM's free reply about a photo, from the local model or from an OpenAI-compatible endpoint."""

import base64
import io
import json

import httpx
from PIL import Image

from lihe.errors import LiheError, ModelError
from lihe.models.scene import Scene
from lihe.settings import Settings

# Refusals that every later request would meet too.
_LASTING = {401: "Check LIHE_API_KEY.", 403: "Check LIHE_API_KEY.", 404: "Check LIHE_ENDPOINT and LIHE_VLM."}


def chat(scene: Scene, system: str, user: str, max_tokens: int) -> str:
    """Replies are kept in the cache, so training never asks twice."""
    settings, vlm = scene.models.settings, scene.models.vlm

    def reply() -> str:
        if settings.endpoint:
            return _remote(settings, scene.photo.picture, system, user, max_tokens)
        return vlm.reply(scene.photo.picture, system, user, max_tokens=max_tokens, timeout=settings.timeout)

    source = [settings.endpoint, settings.vlm] if settings.endpoint else [vlm.source.revision]
    return scene.remembered(json.dumps([*source, system, user, max_tokens]), reply)


def _remote(settings: Settings, picture: Image.Image, system: str, user: str, max_tokens: int) -> str:
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=90)
    image = {"url": f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"}
    messages = [
        {"role": "system", "content": system},
        {"role": "user", "content": [{"type": "image_url", "image_url": image}, {"type": "text", "text": user}]},
    ]
    key = settings.api_key.get_secret_value().strip() if settings.api_key else ""
    # An exception's own text and a refusal's body can both repeat the key, so neither is passed on as it is.
    try:
        response = httpx.post(
            f"{str(settings.endpoint).rstrip('/').removesuffix('/chat/completions')}/chat/completions",
            json={"model": settings.vlm, "messages": messages, "max_tokens": max_tokens, "temperature": 0},
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=settings.timeout,
        )
    except httpx.TimeoutException:
        raise LiheError(
            f"The VLM endpoint gave no reply in {settings.timeout:g} seconds. Raise LIHE_TIMEOUT."
        ) from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise ModelError(
            f"The VLM endpoint cannot be reached ({type(error).__name__}). Check LIHE_ENDPOINT and LIHE_API_KEY."
        ) from None

    def hidden(text: str) -> str:
        return text.replace(key, "***") if key else text

    if response.status_code in _LASTING:
        raise ModelError(f"The VLM endpoint answered {response.status_code}. {_LASTING[response.status_code]}")
    try:
        return hidden(response.raise_for_status().json()["choices"][0]["message"]["content"] + "")
    except httpx.HTTPError, ValueError, LookupError, TypeError:
        said = " ".join(hidden(response.text)[:200].split())
        raise LiheError(f"The VLM endpoint answered {response.status_code}, with no reply in it: {said}") from None
