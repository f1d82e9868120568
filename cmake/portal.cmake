# The portal's pages, built by Vite into share/muster/portal, where muster-web looks for them.
file(GLOB_RECURSE portal_sources CONFIGURE_DEPENDS portal/src/* portal/public/* portal/tools/*)
list(FILTER portal_sources EXCLUDE REGEX "\\.d\\.ts$")
set(portal_folder ${PROJECT_BINARY_DIR}/share/muster/portal)

add_custom_command(
  OUTPUT ${portal_folder}/index.html
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/lib/portal build --outDir ${portal_folder} --emptyOutDir
  DEPENDS ${portal_sources} portal/index.html portal/package-lock.json portal/tsconfig.json portal/vite.config.ts
  COMMENT "Building the portal"
  VERBATIM)
add_custom_target(portal ALL DEPENDS ${portal_folder}/index.html)
