# The files that `cmake --install` installs, and the Debian package that contains them.
include(GNUInstallDirs)

# The man page and the bash completion are generated from the command table.
add_executable(generator deploy/generator/main.c deploy/generator/completion.c deploy/generator/man_page.c)
target_link_libraries(generator PRIVATE consumer)
string(TIMESTAMP MAN_PAGE_DATE "%Y-%m-%d" UTC) # honors SOURCE_DATE_EPOCH
configure_file(deploy/generator/tidemark.1.in tidemark.1.in @ONLY)
add_custom_command(OUTPUT tidemark.1 COMMAND generator man tidemark.1.in tidemark.1
                   DEPENDS generator ${PROJECT_BINARY_DIR}/tidemark.1.in)
add_custom_command(OUTPUT tidemark.1.gz COMMAND gzip --best --no-name --keep --force tidemark.1 DEPENDS tidemark.1)
set(completion_template ${PROJECT_SOURCE_DIR}/deploy/generator/completion.bash.in)
add_custom_command(OUTPUT tidemark.bash COMMAND generator bash ${completion_template} tidemark.bash
                   DEPENDS generator ${completion_template} VERBATIM)
add_custom_target(shell_support ALL DEPENDS tidemark.1.gz tidemark.bash)

install(TARGETS tidemark)
install(FILES ${PROJECT_BINARY_DIR}/tidemark.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/tidemark.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME tidemark)
install(FILES deploy/tidemark.service DESTINATION lib/systemd/system)
install(FILES README.md CHANGELOG.md deploy/alerts.yml deploy/grafana-dashboard.json deploy/kubernetes.yaml TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs deploy/examples TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tidemark authors")
set(CPACK_PACKAGE_DESCRIPTION "Keeps type 1, 2 and 3 dimension tables up to date from Kafka topics,\nfiles and queries.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
include(CPack)
