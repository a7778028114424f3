"""The files that a page needs: the URLs in style sheets, scripts and manifests, and SVG without scripts."""
