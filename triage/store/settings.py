"""A workspace's `settings.toml`. Every key is optional."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, ValidationError, field_validator

from triage.errors import TriageError
from triage.roles import Role

SETTINGS_FILE = "settings.toml"


class SingleSignOn(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    issuer: HttpUrl
    client_id: str
    client_secret: str = Field(repr=False)
    scope: str = "openid profile email"
    roles_claim: str = "groups"
    roles: dict[Role, list[str]]
    hospitals_claim: str | None = None


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    database: str | None = Field(default=None, pattern="^postgres(ql)?://", repr=False)
    public_url: HttpUrl | None = None
    idle_minutes: float = Field(default=15, gt=0, le=720)
    oidc: SingleSignOn | None = None

    @field_validator("public_url")
    @classmethod
    def _at_the_root(cls, url: HttpUrl) -> HttpUrl:
        if url.path not in (None, "/"):
            raise ValueError("give Triage a host name of its own, with no path after it")
        return url


def read_settings(root: Path) -> Settings:
    path = root / SETTINGS_FILE
    if not path.exists():
        return Settings()
    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise TriageError(f"{path} is not valid TOML in UTF-8: {error}") from None
    except ValidationError as error:
        # Pydantic's own text repeats the value, which may be a password.
        faults = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise TriageError(f"Correct {path}. {faults}.") from None
