# embed_file(TARGET INPUT NAME) writes INPUT's bytes as a C initialiser list that TARGET can
# #include by NAME. The build runs this file as a script to do that.
if(CMAKE_SCRIPT_MODE_FILE)
    file(READ ${INPUT} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    file(WRITE ${OUTPUT} "${bytes}\n")
    return()
endif()

function(embed_file target input name)
    set(output ${PROJECT_BINARY_DIR}/generated/${name})
    add_custom_command(OUTPUT ${output} DEPENDS ${input} VERBATIM
        COMMAND ${CMAKE_COMMAND} -DINPUT=${input} -DOUTPUT=${output}
                -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
    target_sources(${target} PRIVATE ${output})
endfunction()
