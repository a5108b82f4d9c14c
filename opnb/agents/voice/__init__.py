"""Speaking to an agent through the OpenAI Realtime API. All audio is mono 16-bit PCM at 24 kHz."""

from opnb.agents.voice.connection import VoiceError
from opnb.agents.voice.conversation import Voice

__all__ = ["Voice", "VoiceError"]
