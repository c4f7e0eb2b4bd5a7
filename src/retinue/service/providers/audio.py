"""Transcription and speech, through the operator's services, which speak OpenAI's protocol."""

import asyncio
import io
import re
import wave
from contextlib import suppress

import aiohttp

from retinue.config.known_models import AUDIO_ALIASES, DEFAULT_MODELS
from retinue.config.sections.general import AudioSettings, SpeechSettings, TranscriptionSettings
from retinue.config.sections.providers import ProviderSettings
from retinue.core.errors import Conflict, UsageError
from retinue.core.json_text import to_wire
from retinue.core.limits import MIB
from retinue.core.text import load_json
from retinue.models.platforms.endpoint import read_endpoint
from retinue.net.client import HttpClient
from retinue.net.errors import NetError

_SECONDS = 300
_ANSWER_BYTES = 64 * MIB
_FAULTS_OF_THE_INPUT = (400, 413, 415, 422)
# OpenAI's protocol takes 4,096 characters at a time. A piece ends with a sentence if it can, or else with a word.
_PIECE = re.compile(r".{1,4096}\Z|.{1,4094}[.!?\u3002\n]\s|.{1,4095}[\s\u3002]|.{4096}", re.DOTALL)


async def transcribe(audio: AudioSettings, name: str, data: bytes, language: str | None) -> str:
    service = audio.transcription or TranscriptionSettings()
    suffix = re.search(r"\.[A-Za-z0-9]{1,5}$", name)  # services tell the format by it
    usual = DEFAULT_MODELS if "api.openai.com" in (service.base_url or "") else AUDIO_ALIASES
    model = service.model or usual["transcription"]
    form = aiohttp.FormData({"model": model, **({"language": language} if language else {})})
    form.add_field("file", data, filename=f"audio{suffix[0].lower() if suffix else '.webm'}")
    body = form()
    _, answer = await _post("audio.transcription", service, "transcriptions", body.content_type, await body.as_bytes())
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        return str(load_json(answer)["text"].strip())
    raise NetError("The transcription service sent no JSON with a `text`. Check audio.transcription.base_url.")


async def speak(audio: AudioSettings, text: str, voice: str | None) -> tuple[str, bytes]:
    """Turn text into speech, and return the media type and the sound."""
    service = audio.tts or SpeechSettings()
    options = service.model_dump(include={"model", "voice", "response_format", "speed"}, exclude_none=True)
    options |= {"voice": voice} if voice else {}
    pieces = [piece for piece in _PIECE.findall(text) if piece.strip()] or [text]
    if len(pieces) > 1 and service.response_format in ("flac", "opus"):  # players stop at the end of the first
        options["response_format"] = "mp3"
    sounds = []
    for piece in pieces:
        body = to_wire(options | {"input": piece})
        media_type, sound = await _post("audio.tts", service, "speech", "application/json", body)
        sounds.append(sound)
    is_audio = re.fullmatch(r"audio/[\w.-]+", media_type, re.ASCII)
    return media_type if is_audio else "application/octet-stream", await asyncio.to_thread(_joined, sounds)


def _joined(sounds: list[bytes]) -> bytes:
    """Join sounds into one. MP3, AAC and PCM can simply follow each other, but WAV has one header."""
    if len(sounds) == 1 or not sounds[0].startswith(b"RIFF"):
        return b"".join(sounds)
    file = io.BytesIO()
    try:
        parts = [wave.Wave_read(io.BytesIO(sound)) for sound in sounds]
    except (wave.Error, EOFError) as error:
        raise NetError(f"The WAV files of audio.tts can't be joined ({error}). Set response_format to mp3.") from None
    with wave.open(file, "wb") as whole:
        whole.setparams(parts[0].getparams()._replace(nframes=0))
        for part in parts:
            whole.writeframes(part.readframes(part.getnframes()))
    return file.getvalue()


async def _post(
    key: str, service: TranscriptionSettings | SpeechSettings, route: str, media_type: str, body: bytes
) -> tuple[str, bytes]:
    if not service.base_url:
        raise Conflict(f"This server has no such service. Its operator can set {key}.base_url in config.yaml.")
    base = re.sub(r"(/v1(/audio/\w+)?)?/*$", "/v1", service.base_url.strip(), count=1)
    endpoint = read_endpoint(key, ProviderSettings(api_base=base, api_key=service.api_key))
    name = "The speech service" if route == "speech" else "The transcription service"
    login = {"authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    headers = login | endpoint.headers | {"content-type": media_type}
    try:
        async with asyncio.timeout(_SECONDS), HttpClient() as http:
            with await http.request("POST", endpoint.url(f"/audio/{route}"), headers=headers, body=body) as response:
                answer = await response.read(_ANSWER_BYTES)
    except TimeoutError:
        raise NetError(f"{name} gave no answer within {_SECONDS} seconds.") from None
    if response.status != 200:
        refusal = f"{name} answered {response.status}: {answer[:2000].decode(errors='replace')}"
        raise UsageError(refusal) if response.status in _FAULTS_OF_THE_INPUT else NetError(refusal)
    return response.headers.get("Content-Type", "").partition(";")[0].strip(), answer
