// A real workload for SQLite: fills two tables in memory, indexes them, joins, groups and updates.
//
// Usage: sqlite_workload [ORDERS]
#include <stdio.h>
#include <stdlib.h>

// Declared here so that the library alone is enough to build it.
typedef struct sqlite3 sqlite3;
int sqlite3_open(const char *name, sqlite3 **db);
int sqlite3_exec(sqlite3 *db, const char *sql, int (*row)(void *, int, char **, char **),
                 void *context, char **error);
int sqlite3_close(sqlite3 *db);

static const char WORKLOAD[] =
    "CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT, region INT);"
    "CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INT, amount INT, note TEXT);"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < (SELECT n FROM size))"
    "  INSERT INTO orders SELECT i, i * 7919 % (n / 4), i * 31 % 1000, 'order ' || (i * 104729 % n)"
    "  FROM n, size;"
    "INSERT INTO customer SELECT id, 'customer ' || id, id % 50 FROM orders, size WHERE id < n / 4;"
    "CREATE INDEX by_customer ON orders(customer);"
    "CREATE INDEX by_note ON orders(note);"
    "UPDATE orders SET note = note || '!' WHERE customer % 3 = 0;"
    "DELETE FROM orders WHERE amount % 10 = 0;"
    "SELECT count(DISTINCT a.customer) FROM orders a JOIN orders b ON b.note = 'order ' || a.id;"
    "SELECT max(total) FROM (SELECT sum(amount) total FROM customer"
    "  JOIN orders ON customer = customer.id GROUP BY region);";

static int print_row(void *context, int columns, char **values, char **names) {
    (void)context;
    for (int i = 0; i < columns; i++) {
        printf("%s = %s\n", names[i], values[i]);
    }
    return 0;
}

int main(int argc, char **argv) {
    char size[64];
    snprintf(size, sizeof size, "CREATE TABLE size AS SELECT %ld AS n", argc > 1 ? atol(argv[1]) : 500000);
    sqlite3 *db = NULL;
    char *error = NULL;
    if (sqlite3_open(":memory:", &db) || sqlite3_exec(db, size, NULL, NULL, &error) ||
        sqlite3_exec(db, WORKLOAD, print_row, NULL, &error)) {
        fprintf(stderr, "SQLite failed: %s\n", error ? error : "cannot open");
        return 1;
    }
    return sqlite3_close(db);
}
