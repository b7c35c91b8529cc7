# test_NAME.py is the test e2e_NAME.
file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(source IN LISTS modules)
    cmake_path(GET source STEM module)
    string(REGEX REPLACE "^test_" "e2e_" name ${module})
    add_test(NAME ${name} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/run.py ${module})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT BERTH=${PROJECT_BINARY_DIR}/berth LABELS e2e
                                            SKIP_RETURN_CODE 77 TIMEOUT 1800 COST 1)
endforeach()

if(BERTH_LINT) # The release_ tests then run all their cases.
    set_property(TEST e2e_admission e2e_decisions e2e_durability APPEND PROPERTY ENVIRONMENT BERTH_SAMPLE=50)
    # These start berth hundreds of times, on paths that other tests take under the sanitizers.
    set(many_starts e2e_controllers e2e_kubeconfig e2e_real_fixes e2e_scheduler e2e_what_if)
    set_tests_properties(${many_starts} e2e_install PROPERTIES FIXTURES_REQUIRED release COST 15
                                                               ENVIRONMENT BERTH=${release}/build/berth)
endif()
# These mostly wait, so they start first. The unit tests and the static checks, which never wait, fill the end.
set_tests_properties(e2e_access e2e_cluster_controllers e2e_html e2e_kubectl e2e_live e2e_live_decisions e2e_live_faults
                     e2e_scenarios_on_berth e2e_scheduler_operation e2e_workloads PROPERTIES COST 10)
set_tests_properties(e2e_real_fixes e2e_scenarios_on_kubernetes e2e_scheduler e2e_scheduler_faults PROPERTIES COST 15)
set_tests_properties(e2e_containers e2e_etcd e2e_faults e2e_joining e2e_logs_and_exec e2e_node e2e_pods
                     e2e_real_nodes_of_up e2e_services PROPERTIES COST 18)
