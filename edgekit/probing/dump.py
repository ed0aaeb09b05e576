"""The facts that Android's properties alone give."""

from collections.abc import Mapping

from edgekit.catalog.socs import SocCatalog
from edgekit.facts import Build, Facts
from edgekit.probing.parsing import positive
from edgekit.probing.platforms import android_platform
from edgekit.probing.soc import PROPERTIES, identify

# Each partition's build.prop has its own spelling of a key; Android makes the plain one from them at boot.
# The vendor's partitions know the hardware best, but can be several releases behind the system.
_PRODUCT = ("", "odm.", "vendor.", "product.", "system_ext.", "system.")
_BUILD = ("", "system.", "product.", "system_ext.", "vendor.", "odm.")

READ_PROPERTIES = "|".join(
    [
        *PROPERTIES,
        "ro.([a-z_]+.)?(product.cpu.[a-z0-9]+|build.(id|fingerprint|version.(sdk|release|security_patch)))",
        "ro.product.([a-z_]+.)?(manufacturer|model)",
    ]
)
"""A pattern for every key that facts come from. A phone has over a thousand others, which need not be sent."""


def facts_from_properties(properties: Mapping[str, str], socs: SocCatalog) -> Facts:
    def first(key: str, partitions: tuple[str, ...]) -> str | None:
        return next(filter(None, (properties.get(key.format(each), "").strip() for each in partitions)), None)

    return Facts(
        platform=android_platform(properties, "aarch64"),
        api_level=positive(first("ro.{}build.version.sdk", _BUILD)),
        manufacturer=first("ro.product.{}manufacturer", _PRODUCT),
        model=first("ro.product.{}model", _PRODUCT),
        soc=identify(properties, {}, socs),
        build=Build(
            release=first("ro.{}build.version.release", _BUILD),
            id=first("ro.{}build.id", _BUILD),
            fingerprint=first("ro.{}build.fingerprint", _BUILD),
            security_patch=first("ro.{}build.version.security_patch", _BUILD),
        ),
    )
