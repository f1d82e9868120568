paths:
  /login:
    get:
      operationId: listLoginMethods
      summary: The ways in besides a one-time link, which always works.
      security: []
      responses:
        200:
          properties: {cluster: string, password: boolean, oidc: "SignOn?"}
    post:
      operationId: logIn
      summary: Logs a browser in with a user and a password, or with a link, and sets its cookie.
      security: []
      body:
        required: []
        properties:
          user: string
          password: string
          link: {type: string, description: "What follows `#link=`."}
      responses:
        200:
          properties: {user: string, expires: Time}
  /login/oidc:
    get:
      operationId: beginSignOn
      summary: Begins a login by OpenID Connect.
      security: []
      responses:
        303: {description: "To the identity provider, or back to the login page."}
  /login/oidc/callback:
    get:
      operationId: finishSignOn
      summary: Where the identity provider sends the browser back.
      security: []
      query: {code: string, state: string}
      responses:
        303: {description: "To the portal, or to `/login#error=` and denied, busy or unavailable."}
  /logout:
    post:
      operationId: logOut
      summary: Ends the browser's login, with its shells.
      security: []
      responses: {204: null}
  /logins:
    get:
      operationId: listLogins
      summary: The browsers in which the caller is logged in.
      responses:
        200:
          properties: {logins: [Credential]}
  /logins/{id}:
    delete: {operationId: revokeLogin, summary: "Ends one, with its shells.", responses: {204: null}}
  /tokens:
    get:
      operationId: listTokens
      summary: The caller's tokens.
      responses:
        200:
          properties: {tokens: [Credential]}
    post:
      operationId: createToken
      summary: Makes one. Only this reply has its secret.
      body:
        required: []
        properties:
          name: string
          lifetime_seconds: {type: integer, minimum: 1, description: "By default 30 days, or the most that is allowed."}
      responses:
        201:
          properties: {id: string, name: string, created: Time, expires: Time, token: string}
  /tokens/{id}:
    delete: {operationId: revokeToken, summary: "Ends one, with its streams and shells.", responses: {204: null}}
components:
  schemas:
    SignOn:
      properties: {label: string}
    Credential:
      properties: {id: string, name: string, created: Time, expires: Time}
