paths:
  /files/roots:
    get:
      operationId: listFileRoots
      summary: The allowed folders that exist.
      parameters: [{$ref: "#/components/parameters/ThroughJob"}]
      responses:
        200:
          properties: {roots: Texts, home: string}
  /files:
    parameters: &path_and_job
      - $ref: "#/components/parameters/FilePath"
      - $ref: "#/components/parameters/ThroughJob"
    get:
      operationId: listFiles
      summary: What is in a folder, with folders first.
      query:
        search: {type: string, description: "A part of the name, in any case."}
        hidden: {type: boolean, default: false, description: Include names that begin with a dot.}
        sort: {enum: [name, size, modified], default: name}
        descending: {type: boolean, default: false}
        limit: {type: integer, minimum: 1, maximum: 1000, default: 200}
        after: {type: string}
      responses:
        200: FileListing
    delete:
      operationId: deleteFile
      summary: Deletes a file, a link or a folder.
      query:
        recursive: {type: boolean, default: false, description: "Without it, a folder must be empty."}
      responses: {204: null}
  /files/content:
    parameters: *path_and_job
    get:
      operationId: downloadFile
      summary: A file, or a folder as a zip.
      description: A file has an ETag, and takes one Range with or without If-Range. It is always an attachment.
      responses:
        200: &bytes
          description: The content.
          content: {application/octet-stream: {}, application/zip: {}, image/*: {}}
        206: *bytes
    put:
      operationId: saveFile
      summary: Writes a whole file, or nothing.
      description: A file that exists is refused with 409, unless `replace` or If-Match is given.
      parameters:
        - {name: If-Match, in: header, schema: {type: string}, description: "The ETag to replace. 412 if it is stale."}
      query:
        replace: {type: boolean, default: false}
      requestBody: &content
        content: {application/octet-stream: {}}
      responses:
        200: SavedFile
  /files/upload:
    parameters:
      - $ref: "#/components/parameters/FilePath"
      - $ref: "#/components/parameters/ThroughJob"
      - name: key
        in: query
        required: true
        schema: {type: string}
        description: Any text that differs when the content does, such as a checksum.
      - {name: size, in: query, required: true, schema: {type: integer}, description: Of the whole file.}
    get:
      operationId: getUpload
      summary: How much of an upload has arrived.
      responses: {200: UploadProgress}
    patch:
      operationId: appendUpload
      summary: Adds to an upload. The file takes its name when the last byte has come.
      description: 409 if `offset` is not how much has arrived, or if the file exists and `replace` is not given.
      parameters:
        - {name: offset, in: query, required: true, schema: {type: integer}}
      query:
        replace: {type: boolean, default: false}
      requestBody: *content
      responses: {200: UploadProgress}
    delete:
      operationId: discardUpload
      summary: Throws away an unfinished upload.
      responses: {204: null}
  /files/folder:
    parameters: *path_and_job
    post:
      operationId: makeFolder
      summary: Makes a folder.
      query:
        parents: {type: boolean, default: false, description: As mkdir -p.}
      responses:
        200:
          properties: {path: string}
  /files/move:
    parameters: *path_and_job
    post:
      operationId: moveFile
      summary: Renames or moves within a file system. It replaces nothing.
      parameters:
        - {name: to, in: query, required: true, schema: {type: string}, description: The new path.}
      responses:
        200:
          properties: {path: string}
  /files/unpack:
    parameters: *path_and_job
    post:
      operationId: unpackArchive
      summary: Makes a new folder of a zip or tar, whole or not at all.
      query:
        to: {type: string, description: The new folder. By default a free name beside the archive.}
        name_encoding: {type: string, description: "Of names that are not UTF-8. For a zip, CP437 by default."}
      responses:
        200: UnpackedArchive
components:
  parameters:
    FilePath:
      name: path
      in: query
      required: true
      schema: {type: string}
      description: Begins with / or ~. A byte that is not UTF-8 is spelled as U+EF00 plus its value.
    ThroughJob:
      name: job
      in: query
      schema: {type: string}
      description: A running job of the caller's, to see the files as it does.
  schemas:
    FileEntry:
      properties:
        name: string
        kind:
          enum: [file, folder, other]
          description: Of what a link leads to. It is `other` if that is missing or outside the allowed folders.
        size: integer
        modified: Time
        mode: {type: string, description: In octal.}
        link: string?
    FileListing:
      properties:
        path: string
        writable: boolean
        total: integer
        entries: [FileEntry]
        unfinished:
          - properties: {name: string, meant_for: string, size: integer}
        next: Cursor
    SavedFile:
      properties: {path: string, size: integer, etag: string}
    UploadProgress:
      properties: {offset: integer, file: "SavedFile?"}
    UnpackedArchive:
      properties: {path: string, files: integer, size: integer, notes: Texts}
