// Package sqltest starts PostgreSQL, MariaDB and MySQL on loopback, for tests.
package sqltest

import (
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql" // for Database.DB
	_ "github.com/jackc/pgx/v5/stdlib" // for Database.DB

	"github.com/tadka/tadka/shared/testenv"
)

// Database is an empty database of one test's own.
type Database struct {
	// Kind and URL are for a connection. The URL has no password.
	Kind, URL string
	// DB reaches it without Tadka, and takes several statements at once.
	DB *sql.DB
}

// Main runs a package's tests, and then stops the servers that they started:
//
//	func TestMain(m *testing.M) { os.Exit(sqltest.Main(m)) }
func Main(m *testing.M) int {
	defer Stop()
	return m.Run()
}

// Stop stops the servers and removes their files.
func Stop() {
	postgres.stop()
	mariadb.stop()
	mysql.stop()
}

// Postgres makes a database on the process's one PostgreSQL, which it starts if need be.
func Postgres(t testing.TB) Database { t.Helper(); return postgres.database(t) }

// MariaDB makes a database on the process's one MariaDB, which it starts if need be.
func MariaDB(t testing.TB) Database {
	t.Helper()
	if _, err := exec.LookPath("mariadb-install-db"); err != nil {
		testenv.Missing(t, mariadb.name)
	}
	return mariadb.database(t)
}

// MySQL makes a database on the process's one MySQL, which it starts if need be.
// TADKA_TEST_MYSQLD is the path of mysqld, if that is not in a standard directory.
func MySQL(t testing.TB) Database { t.Helper(); return mysql.database(t) }

type server struct {
	name, kind, driver string
	// programs are patterns for the server's path. The last match is used.
	programs []string
	// commands make the data folder, and serve it.
	commands func(program, dir, port string) (create, serve *exec.Cmd)
	// canRunAsRoot keeps the user, so that the program may be in root's home directory.
	canRunAsRoot bool
	// url and dsn take the port and the database.
	url, dsn, adminDatabase string

	once      sync.Once
	err       error
	dir, port string
	process   *exec.Cmd
	exited    chan struct{}
	admin     *sql.DB
	databases atomic.Int64
}

var postgres = &server{
	name: "PostgreSQL", kind: "postgres", driver: "pgx", adminDatabase: "postgres",
	programs: []string{"/usr/local/bin/postgres", "/opt/homebrew/bin/postgres", "/usr/lib/postgresql/*/bin/postgres"},
	url:      "postgres://tadka@127.0.0.1:%s/%s?sslmode=disable", dsn: "postgres://tadka@127.0.0.1:%s/%s?sslmode=disable",
	commands: func(program, dir, port string) (create, serve *exec.Cmd) {
		data := filepath.Join(dir, "data")
		return exec.Command(filepath.Join(filepath.Dir(program), "initdb"), "-D", data, "-U", "tadka", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"),
			exec.Command(program, "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "", "-F", "-c", "max_connections=300")
	},
}

var mariadb = &server{
	name: "MariaDB", kind: "mysql", driver: "mysql",
	programs: []string{"/usr/local/bin/mariadbd", "/opt/homebrew/bin/mariadbd", "/usr/sbin/mariadbd"},
	url:      "mysql://root@127.0.0.1:%s/%s", dsn: "root@tcp(127.0.0.1:%s)/%s?multiStatements=true",
	commands: func(program, dir, port string) (create, serve *exec.Cmd) {
		common := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--innodb-log-file-size=16M", "--innodb-flush-log-at-trx-commit=0"}
		return exec.Command("mariadb-install-db", append(common, "--auth-root-authentication-method=normal", "--skip-test-db")...),
			exec.Command(program, append(common, "--bind-address=127.0.0.1", "--port="+port, "--socket="+filepath.Join(dir, "socket"),
				"--character-set-server=utf8mb4", "--max-connections=300")...)
	},
}

var mysql = &server{
	name: "MySQL", kind: "mysql", driver: "mysql", canRunAsRoot: true,
	programs: []string{"/usr/sbin/mysqld", "/usr/local/mysql/bin/mysqld", "/opt/homebrew/opt/mysql/bin/mysqld", os.Getenv("TADKA_TEST_MYSQLD")},
	url:      mariadb.url, dsn: mariadb.dsn,
	commands: func(program, dir, port string) (create, serve *exec.Cmd) {
		common := []string{
			"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--innodb-redo-log-capacity=16M",
			"--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=OFF", "--innodb-flush-method=nosync", "--skip-log-bin", "--performance-schema=OFF",
		}
		if os.Getuid() == 0 {
			common = append(common, "--user=root")
		}
		return exec.Command(program, append(common, "--initialize-insecure")...),
			exec.Command(program, append(common, "--bind-address=127.0.0.1", "--port="+port, "--socket="+filepath.Join(dir, "socket"), "--mysqlx=OFF", "--max-connections=300")...)
	},
}

// isAlias reports whether program links to a program of another name, as MariaDB's mysqld does.
func isAlias(program string) bool {
	target, err := filepath.EvalSymlinks(program)
	return err != nil || filepath.Base(target) != filepath.Base(program)
}

func (s *server) database(t testing.TB) Database {
	t.Helper()
	var found []string
	for _, pattern := range s.programs {
		matches, _ := filepath.Glob(pattern) // the patterns are well formed
		found = append(found, slices.DeleteFunc(matches, isAlias)...)
	}
	if len(found) == 0 {
		testenv.Missing(t, s.name)
	}
	if s.once.Do(func() { s.err = s.start(found[len(found)-1]) }); s.err != nil {
		t.Fatalf("starting %s: %v", s.name, s.err)
	}
	name := fmt.Sprint("test", s.databases.Add(1))
	if _, err := s.admin.Exec("create database " + name); err != nil {
		t.Fatal(err)
	}
	db, err := sql.Open(s.driver, fmt.Sprintf(s.dsn, s.port, name))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return Database{s.kind, fmt.Sprintf(s.url, s.port, name), db}
}

func (s *server) start(program string) (err error) {
	if s.dir, err = os.MkdirTemp("", "tadka-"+s.kind); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	s.port = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	create, serve := s.commands(program, s.dir, s.port)
	if err := errors.Join(confine(create, s.dir, s.canRunAsRoot), confine(serve, s.dir, s.canRunAsRoot)); err != nil {
		return err
	}
	if output, err := create.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	serve.Stdout, serve.Stderr = log, log
	if err := errors.Join(listener.Close(), serve.Start()); err != nil {
		return err
	}
	s.process, s.exited = serve, make(chan struct{})
	go func() { _ = serve.Wait(); close(s.exited) }() // the log says why
	if s.admin, err = sql.Open(s.driver, fmt.Sprintf(s.dsn, s.port, s.adminDatabase)); err != nil {
		return err
	}
	for deadline := time.After(2 * time.Minute); s.admin.Ping() != nil; {
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-s.exited:
		case <-deadline:
		}
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("it did not come up: %s", output)
	}
	return nil
}

func (s *server) stop() {
	if s.admin != nil {
		s.admin.Close()
	}
	if s.process != nil {
		_ = s.process.Process.Signal(stopSignal) // it may have ended
		<-s.exited
	}
	os.RemoveAll(s.dir)
}
