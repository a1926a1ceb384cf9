"""Profile and scene files, in the encodings and styles in which users save them."""

FILE_FORMATS = ("yaml", "json")

# Each converts YAML text to the bytes of an equivalent file.
ENCODERS = {
    "plain": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF line endings": lambda text: text.replace("\n", "\r\n").encode(),
    "pasted from a web page": lambda text: (
        text.replace(" ", "\N{NO-BREAK SPACE}").replace("-0", "\N{MINUS SIGN}0").encode()
    ),
    "exponents": lambda text: text.replace("0.1\n", "1e-1\n").replace("0.1]", "1e-1]").encode(),
    "leading zeros": lambda text: text.replace("10]", "010]").encode(),
    "comments": lambda text: ("---\n# café\n\n" + text.replace("\n", "  # mètres\n")).encode(),
}


def write_config_file(directory, content, name="mon robot é.yaml"):
    """Write text or bytes, and return the path. The default name has spaces and a non-ASCII character."""
    path = directory / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
