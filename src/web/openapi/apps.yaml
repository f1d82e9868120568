paths:
  /terminal:
    get:
      operationId: openTerminal
      summary: A shell on the login host or inside a job, over a WebSocket.
      description: >-
        Binary messages are keys and output. The client may send the texts `size ROWS COLUMNS` and `shown BYTES`.
        When the shell ends, the server sends the text `exit STATUS`. Closing the socket hangs up on the shell.
      query:
        job: {type: string, description: One of the caller's that runs.}
        rows: {type: integer, minimum: 1, maximum: 1000, default: 24}
        columns: {type: integer, minimum: 1, maximum: 1000, default: 80}
        window: {type: integer, minimum: 1, description: Output pauses while this many bytes await `shown`.}
      responses:
        101: null
  /apps:
    get:
      operationId: listApps
      summary: The apps that can be started, and the caller's that run or ended lately.
      responses:
        200:
          properties: {apps: [App], sessions: [AppSession]}
  /apps/{name}/start:
    post:
      operationId: startApp
      summary: Submits an app's job. Cancel that job to stop the app.
      body:
        required: []
        properties:
          options:
            description: sbatch's long options, without the dashes. They override the app's.
            type: object
            additionalProperties: {type: [string, number, boolean]}
          setup: {type: string, description: "Lines of bash that run first, such as `module load python`."}
      responses:
        201:
          properties: {job: string}
components:
  schemas:
    App:
      properties: {name: string, title: string, description: string, options: Texts}
    AppSession:
      properties:
        job: string
        app: string
        state: JobState
        url: {type: [string, "null"], description: "On the portal's origin, for a browser. Null unless the app listens."}
        seconds_left: integer?
