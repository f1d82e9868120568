# The OpenAPI document, joined into share/muster, from where the API serves it.
file(GLOB openapi_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/web/openapi/*.yaml)
set(openapi_joiner ${PROJECT_SOURCE_DIR}/scripts/lib/join_openapi.py)
set(openapi_document ${PROJECT_BINARY_DIR}/share/muster/openapi.json)
add_custom_command(OUTPUT ${openapi_document} COMMAND ${openapi_joiner} ${openapi_document}
                   DEPENDS ${openapi_joiner} ${openapi_sources})
add_custom_target(openapi ALL DEPENDS ${openapi_document})
add_dependencies(muster-worker openapi)
