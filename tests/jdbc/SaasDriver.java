import java.io.File;
import java.lang.reflect.*;
import java.sql.*;
import java.util.*;

/**
 * A stand-in for a driver of a web service, made for these tests: H2 with JDBC's optional parts taken away. It wants
 * a licence, repeats its URL in errors, leaves a thread running, and waits for a browser if it is told to.
 */
public class SaasDriver implements Driver {
    static final Set<String> MISSING = Set.of(
        "setAutoCommit", "setReadOnly", "rollback", "abort", "cancel", "setFetchSize", "getSchema", "getCatalog");

    static {
        try {
            DriverManager.registerDriver(new SaasDriver());
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    public boolean acceptsURL(String url) {
        return url.startsWith("jdbc:VENDOR:") || url.startsWith("jdbc:cdata:VENDOR:");
    }

    public Connection connect(String url, Properties given) throws SQLException {
        if (!acceptsURL(url)) return null;
        String settings = url + ";" + given;
        System.err.println("Connecting with " + settings);
        java.util.logging.Logger.getLogger("saas").warning(settings);
        Thread lingering = new Thread(SaasDriver::waitForever);
        lingering.setDaemon(false);
        lingering.start();
        java.net.URL jar = getClass().getProtectionDomain().getCodeSource().getLocation();
        if (!settings.contains("RTK=") && !new File(jar.getPath().replace(".jar", ".lic")).exists())
            throw new SQLException("Could not find a valid license for this driver.", "HY000");
        if (given.containsKey("user") || url.endsWith(")")) throw new SQLException("Unknown property.", "HY000");
        if (settings.contains("GETANDREFRESH") || settings.contains("Silent=")) waitForever();
        if (settings.contains("InitiateOAuth=REFRESH") && !settings.contains("OAuthRefreshToken="))
            throw new SQLException("The OAuthRefreshToken is required.", "HY000");
        if (settings.contains("Fail=")) throw new SQLException("Refused " + settings.replace(';', ' '), "HY000");
        Connection h2 = new org.h2.Driver().connect("jdbc:h2:mem:;DATABASE_TO_UPPER=false", new Properties());
        h2.createStatement().execute(
            "CREATE TABLE Orders AS SELECT X AS Id, 'order ' || X AS Title FROM SYSTEM_RANGE(1, 5000);"
                + "CREATE TABLE Clients AS SELECT 'Acme' AS Name");
        return (Connection) limited(h2, Connection.class);
    }

    static Object limited(Object real, Class<?> type) {
        return Proxy.newProxyInstance(SaasDriver.class.getClassLoader(), new Class<?>[] {type}, (proxy, method, args) -> {
            if (method.getName().equals("abort")) throw new AbstractMethodError();
            if (MISSING.contains(method.getName())) throw new SQLFeatureNotSupportedException(method.getName());
            if (method.getName().equals("executeQuery") && args[0].toString().contains("'blocks ")) {
                new File(args[0].toString().split("'blocks |'$")[1]).createNewFile();
                waitForever();
            }
            try {
                Object result = method.invoke(real, args);
                Class<?> returned = method.getReturnType();
                return returned == Statement.class || returned == ResultSet.class ? limited(result, returned) : result;
            } catch (InvocationTargetException e) {
                throw e.getCause();
            }
        });
    }

    static void waitForever() {
        new java.util.concurrent.Semaphore(0).acquireUninterruptibly();
    }

    public DriverPropertyInfo[] getPropertyInfo(String url, Properties given) { return new DriverPropertyInfo[0]; }
    public int getMajorVersion() { return 1; }
    public int getMinorVersion() { return 0; }
    public boolean jdbcCompliant() { return false; }
    public java.util.logging.Logger getParentLogger() { return null; }
}
