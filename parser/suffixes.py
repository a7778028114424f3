"""The suffixes of files that are no pages, for sniffing, the asset scan and the mirror alike."""

#: A browser shows these by their suffix alone, and runs nothing.
ASSET_SUFFIXES = frozenset(
    {"css", "svg", "png", "apng", "gif", "jpg", "jpeg", "webp", "avif", "jxl", "bmp", "ico", "cur"}
    | {"woff", "woff2", "ttf", "otf", "eot"}
    | {"mp4", "webm", "ogg", "ogv", "oga", "mp3", "m4a", "wav", "flac", "mov", "vtt"}
)
#: These go by their names, as one type such as application/zip serves for many.
DOWNLOAD_SUFFIXES = frozenset(
    {"zip", "7z", "rar", "tar", "tgz", "gz", "bz2", "xz", "zst", "iso", "img", "dmg", "bin"}
    | {"deb", "rpm", "apk", "msi", "exe", "dll", "so", "jar", "class", "whl", "nupkg", "vsix"}
    | {"tif", "tiff", "svgz", "xps", "3mf", "avi", "mkv", "m4v", "csv", "tsv", "ps", "eps"}
)
FILE_SUFFIXES = ASSET_SUFFIXES | DOWNLOAD_SUFFIXES | {"js", "mjs", "wasm", "map", "json"}
#: Of those, the ones that a name cannot rule out as pages: one may be text, or hold a sitemap. Few are.
UNSURE_SUFFIXES = frozenset({"csv", "tsv", "vtt", "ps", "eps", "gz"})
