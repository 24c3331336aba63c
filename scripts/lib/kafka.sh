# shellcheck shell=bash disable=SC2154
# A private Apache Kafka broker in $state.

kafka_jars=$cache/kafka-$(digest <"$root/scripts/kafka/pom.xml")
java_options=(-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Djava.net.preferIPv4Stack=true)

kafka_download() {
    download_jars "Apache Kafka" "$root/scripts/kafka/pom.xml" "$1"
}

kafka_brokers() {
    cat "$state/kafka.address"
}

kafka_exists() {
    [[ -e $state/kafka.address ]]
}

kafka_create() {
    local port controller_port
    cached "$kafka_jars" kafka_download
    port=$(free_port)
    controller_port=$(free_port "$port")
    rm -rf "$state/kafka"
    mkdir -p "$state/kafka/jars" "$state/kafka/data"
    give_to_server "$state/kafka/data"
    # The cache is under a home directory, which the servers' user may be unable to enter.
    install --mode 644 "$kafka_jars"/*.jar "$state/kafka/jars"
    cat "$root/scripts/kafka/server.properties" - >"$state/kafka/server.properties" <<CONF
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller_port
advertised.listeners=PLAINTEXT://127.0.0.1:$port
controller.quorum.voters=1@127.0.0.1:$controller_port
log.dirs=$state/kafka/data
CONF
    quietly as_server java "${java_options[@]}" -cp "$state/kafka/jars/*" kafka.tools.StorageTool format \
        --config "$state/kafka/server.properties" --cluster-id "kafka-stream-$(digest <<<"$state$port")"
    echo "127.0.0.1:$port" >"$state/kafka.address"
}

kafka_running() {
    process_running kafka "$state/kafka/server.properties"
}

# Returns at once, so that the broker can start while other work goes on; kafka_await finishes the job.
kafka_launch() {
    ! kafka_running || return 0
    echo "Launching the broker" >>"$state/kafka.log"
    launch_process kafka java "${java_options[@]}" -Xmx768m \
        -Dorg.slf4j.simpleLogger.showDateTime=true -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS \
        -cp "$state/kafka/jars/*" kafka.Kafka "$state/kafka/server.properties"
    poll 10 kafka_runs_java || die_with_log "Kafka did not start" "$state/kafka.log"
}

kafka_runs_java() {
    [[ $(cat "/proc/$(<"$state/kafka.pid")/comm" 2>/dev/null) == java ]]
}

kafka_ready() {
    # A process shows no command line while it replaces its program, as the Java launcher does.
    poll 2 kafka_running || die_with_log "Kafka exited" "$state/kafka.log"
    [[ $(grep -aoE '^Launching the broker|Kafka Server started' "$state/kafka.log" | tail -n 1) == *started ]]
}

kafka_await() {
    poll 180 kafka_ready || die_with_log "Kafka is not ready" "$state/kafka.log"
}

kafka_start() {
    kafka_launch
    kafka_await
}

kafka_stop() {
    signal_process kafka TERM
}

kafka_kill() {
    signal_process kafka KILL
}

kafka_tool() {
    cached "$kafka_jars" kafka_download
    exec java "${java_options[@]}" -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$kafka_jars/*" "$@"
}
