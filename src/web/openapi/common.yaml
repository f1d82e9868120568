# The frame of the document. scripts/lib/join_openapi.py adds the other files of this folder to it, and says what they
# may leave out.
openapi: 3.1.0
info:
  title: Muster
  version: "1"
  description: >-
    The whole cluster over HTTP, with the rights of the user who calls. Replies may gain fields, and their enumerations
    values. A parameter or field that a route does not know is refused by name.
servers:
  - url: /api/v1
security:
  - token: []
paths:
  /openapi.json:
    get:
      operationId: getOpenApi
      summary: This document.
      responses:
        200: {type: object}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: From `muster token create`. A browser's login serves as well.}
  schemas:
    Error:
      properties:
        error:
          properties:
            code: {type: string, description: "Such as bad_value, not_found, denied or never_fits."}
            cause: {type: string}
            remedy: {type: [string, "null"]}
    Time: {type: string, format: date-time}
    TimeOrNull: {type: [string, "null"], format: date-time}
    Texts: {type: array, items: {type: string}}
    Cursor: {type: [string, "null"], description: Pass it as `after` for the next page. Null on the last.}
