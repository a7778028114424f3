<?xml version="1.0" encoding="UTF-8"?>
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>Seine</ShortName>
  <Description>Search the pages indexed at {{ host }}</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Image type="image/svg+xml" width="16" height="16">{{ root }}/static/logo.svg</Image>
  <Url type="text/html" template="{{ root }}/?q={searchTerms}"/>
  <Url type="application/x-suggestions+json" template="{{ root }}/opensearch/suggestions?q={searchTerms}"/>
  <Url type="application/opensearchdescription+xml" rel="self" template="{{ root }}/opensearch.xml"/>
</OpenSearchDescription>
