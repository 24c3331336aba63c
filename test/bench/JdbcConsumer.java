import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DriverManager;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * A stand-in for Kafka Connect's JDBC sink: what such a sink must do, without the framework around it.
 *
 * <p>Arguments: BROKERS TOPIC JDBC_URL CONFLICT_CLAUSE. It warms up, prints "ready", waits for a line of input, loads
 * the topic into the table "target", and prints "done" once every row is committed.
 */
public class JdbcConsumer {
    static final long WARM_UP_ROWS = 1_000_000;
    static final ObjectReader ORDERS = new ObjectMapper().readerFor(Order.class);

    public record Order(
            int id, String city, BigDecimal amount, boolean paid, long placed_at, long paid_at, long shipped_at) {}

    record Task(KafkaConsumer<byte[], byte[]> consumer, TopicPartition partition, Connection database, String insert) {
        /** Does all that can be done before the first fetch. */
        Callable<Void> prepare(long mostRows) {
            consumer.assign(List.of(partition));
            consumer.seek(partition, 0);
            long rows = Math.min(mostRows, consumer.endOffsets(List.of(partition)).get(partition));
            return () -> {
                load(rows);
                return null;
            };
        }

        /** Keyed messages are reduced to each key's last, since one upsert cannot change a row twice. */
        Collection<Order> poll() throws Exception {
            var orders = new ArrayList<Order>();
            var latest = new LinkedHashMap<Integer, Order>();
            for (var message : consumer.poll(Duration.ofSeconds(1))) {
                Order order = ORDERS.readValue(message.value());
                if (message.key() == null) {
                    orders.add(order);
                } else {
                    latest.put(order.id(), order);
                }
            }
            orders.addAll(latest.values());
            return orders;
        }

        void load(long rows) throws Exception {
            try (var statement = database.prepareStatement(insert)) {
                while (consumer.position(partition) < rows) {
                    for (Order order : poll()) {
                        statement.setInt(1, order.id());
                        statement.setString(2, order.city());
                        statement.setBigDecimal(3, order.amount());
                        statement.setBoolean(4, order.paid());
                        statement.setObject(5, time(order.placed_at(), ChronoUnit.SECONDS));
                        statement.setObject(6, time(order.paid_at(), ChronoUnit.MILLIS));
                        statement.setObject(7, time(order.shipped_at(), ChronoUnit.MICROS));
                        statement.addBatch();
                    }
                    statement.executeBatch();
                    database.commit();
                }
            }
        }

        void execute(String sql) throws Exception {
            try (var statement = database.createStatement()) {
                statement.execute(sql);
            }
            database.commit();
        }
    }

    static OffsetDateTime time(long sinceEpoch, ChronoUnit unit) {
        return Instant.EPOCH.plus(sinceEpoch, unit).atOffset(ZoneOffset.UTC);
    }

    static KafkaConsumer<byte[], byte[]> consumer(String brokers) {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers", brokers,
                "max.poll.records", 10_000,
                "max.partition.fetch.bytes", 8 << 20,
                "receive.buffer.bytes", -1,
                "fetch.max.wait.ms", 10);
        return new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    static void runTogether(List<Callable<Void>> loads) throws Exception {
        var threads = Executors.newCachedThreadPool();
        try {
            for (var load : threads.invokeAll(loads)) {
                load.get();
            }
        } finally {
            threads.shutdown();
        }
    }

    public static void main(String[] arguments) throws Exception {
        String brokers = arguments[0], topic = arguments[1], url = arguments[2];
        String insert = "INSERT INTO target VALUES (?, ?, ?, ?, ?, ?, ?) " + arguments[3];
        var tasks = new ArrayList<Task>();
        try (var metadata = consumer(brokers)) {
            for (var each : metadata.partitionsFor(topic)) {
                var database = DriverManager.getConnection(url + "&reWriteBatchedInserts=true");
                database.setAutoCommit(false);
                tasks.add(new Task(consumer(brokers), new TopicPartition(topic, each.partition()), database, insert));
            }
        }

        // A temporary table of the same name takes the warm-up's rows, and leaves no WAL to be flushed later.
        for (var task : tasks) {
            task.execute("CREATE TEMPORARY TABLE target (LIKE target INCLUDING ALL)");
        }
        runTogether(tasks.stream().map(task -> task.prepare(WARM_UP_ROWS / tasks.size())).toList());
        for (var task : tasks) {
            task.execute("DROP TABLE pg_temp.target");
        }

        var loads = tasks.stream().map(task -> task.prepare(Long.MAX_VALUE)).toList();
        System.out.println("ready");
        if (System.in.read() != -1) {
            runTogether(loads);
            System.out.println("done");
        }
    }
}
