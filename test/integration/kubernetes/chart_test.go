//go:build integration && linux

// Package kubernetes_test checks the image and the chart, with no container engine and no kubelet.
package kubernetes_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/natslag/natslag/internal/testbed"
)

const (
	repo  = "../../.."
	chart = repo + "/deploy/helm"
)

// everything turns on each optional object.
const everything = `
envFromSecrets: [login]
secretFiles: [creds]
persistence: {enabled: true, storageClassName: fast}
serviceMonitor: {enabled: true}
prometheusRule: {enabled: true, runbookUrl: "https://wiki.example/natslag"}
dashboard: {enabled: true}
`

func helm(t *testing.T, args ...string) (string, error) {
	t.Helper()
	cmd := exec.Command(testbed.Tool(t, "bin/helm"), args...)
	var problems strings.Builder
	cmd.Env, cmd.Stderr = []string{"HOME=" + t.TempDir()}, &problems
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%w: %s%s", err, out, &problems)
	}
	return string(out), err
}

// render gives the chart's objects, by kind and name.
func render(t *testing.T, values string) map[string]map[string]any {
	t.Helper()
	text, err := helm(t, "template", "natslag", chart, "--values", testbed.WriteFile(t, "values.yaml", values))
	require.NoError(t, err)
	objects := map[string]map[string]any{}
	for document := range strings.SplitSeq(text, "\n---\n") {
		var object map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(document), &object))
		objects[fmt.Sprint(object["kind"], "/", at(object, "metadata", "name"))] = object
	}
	return objects
}

func at(object any, path ...string) any {
	for _, key := range path {
		object = object.(map[string]any)[key]
	}
	return object
}

func waitForFreshLinks(t *testing.T, listen string) {
	t.Helper()
	testbed.Retry(t, "four fresh links", func() error {
		reply, err := http.Get("http://" + listen + "/metrics")
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		page, err := io.ReadAll(reply.Body)
		if !strings.Contains(string(page), "\nnats_replication_gather_links 4\n") || !strings.Contains(string(page), "\nnats_replication_gather_links_unknown 0\n") {
			return fmt.Errorf("it serves %.2000s", page)
		}
		return err
	})
}

func TestLintAndSchema(t *testing.T) {
	t.Parallel()
	_, err := helm(t, "lint", "--strict", chart, "--values", testbed.WriteFile(t, "values.yaml", everything))
	require.NoError(t, err)
	_, err = helm(t, "template", "natslag", chart, "--set", "persistance.enabled=true")
	require.ErrorContains(t, err, "persistance")
}

func TestTheRulesAndTheDashboardAreThePlainOnes(t *testing.T) {
	t.Parallel()
	objects := render(t, everything)
	plain, err := os.ReadFile(repo + "/deploy/prometheus/alerts.yml")
	require.NoError(t, err)
	rendered, err := yaml.Marshal(objects["PrometheusRule/natslag"]["spec"])
	require.NoError(t, err)
	assert.YAMLEq(t, strings.ReplaceAll(string(plain), "file:///usr/share/doc/natslag/runbook.md", "https://wiki.example/natslag"), string(rendered))

	plain, err = os.ReadFile(repo + "/deploy/grafana/natslag-prometheus.json")
	require.NoError(t, err)
	assert.Equal(t, string(plain), at(objects["ConfigMap/natslag-dashboard"], "data", "natslag.json"))
}

func TestTheRenderedConfigDrivesTheBinary(t *testing.T) {
	t.Parallel()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	estate.AddOrders(t)
	objects := render(t, fmt.Sprintf(`
interval: 1s
config:
  servers: ["dns+http://localhost:%d"]
  state_file: %s/state
  site: [{servers: [%q], username: sys, password: "${PASSWORD}"}]
  override: [{streams: ["ORDERS*"], lag_critical: 50000000}]
`, estate.Primary.Servers[0].MonitorPort, t.TempDir(), estate.DR.URL("")))
	config := testbed.WriteFile(t, "natslag.conf", at(objects["ConfigMap/natslag"], "data", "natslag.conf").(string))
	listen := testbed.Loopback(testbed.FreePort(t))

	cmd := exec.Command(testbed.Build(t))
	container := at(objects["Deployment/natslag"], "spec", "template", "spec", "containers").([]any)[0]
	for _, arg := range at(container, "args").([]any) {
		cmd.Args = append(cmd.Args, strings.NewReplacer("/etc/natslag/config/natslag.conf", config, ":9273", listen).Replace(arg.(string)))
	}
	cmd.Env = []string{"PASSWORD=" + testbed.Password}
	testbed.Run(t, cmd)
	waitForFreshLinks(t, listen)
}

// apiServer is the URL of a kube-apiserver.
type apiServer string

const token = "test-token"

func startAPIServer(t *testing.T) apiServer {
	t.Helper()
	etcd, peer, port := "http://"+testbed.Loopback(testbed.FreePort(t)), "http://"+testbed.Loopback(testbed.FreePort(t)), testbed.FreePort(t)
	testbed.Run(t, exec.Command(testbed.Tool(t, "bin/etcd"), "--data-dir", t.TempDir(), "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer))
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	keyFile := testbed.WriteFile(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	process := testbed.Run(t, exec.Command(testbed.Tool(t, "bin/kube-apiserver"), "--etcd-servers", etcd, "--cert-dir", t.TempDir(),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", fmt.Sprint("--secure-port=", port),
		"--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile, "--service-account-issuer=https://localhost",
		"--token-auth-file", testbed.WriteFile(t, "tokens.csv", token+",admin,1,system:masters\n"), "--service-cluster-ip-range=10.0.0.0/24",
		"--disable-admission-plugins=ServiceAccount"))
	// It takes long to end by itself.
	t.Cleanup(func() { _ = process.Process.Kill() })
	return apiServer("https://" + testbed.Loopback(port))
}

var insecure = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}

// create refuses unknown fields, and takes a warning for an error.
func (s apiServer) create(path string, object any) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(http.MethodPost, string(s)+path+"?fieldValidation=Strict", strings.NewReader(string(body)))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	reply, err := insecure.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if warning := reply.Header.Get("Warning"); reply.StatusCode != http.StatusCreated || warning != "" {
		return fmt.Errorf("%s %s: %.600s", reply.Status, warning, text)
	}
	return err
}

func TestARealAPIServerAcceptsTheObjects(t *testing.T) {
	t.Parallel()
	server := startAPIServer(t)
	restricted := map[string]string{"pod-security.kubernetes.io/enforce": "restricted", "pod-security.kubernetes.io/warn": "restricted"}
	testbed.Retry(t, "the API server", func() error {
		return server.create("/api/v1/namespaces", map[string]any{"metadata": map[string]any{"name": "monitoring", "labels": restricted}})
	})
	groups := map[string]string{"ConfigMap": "/api/v1", "Service": "/api/v1", "PersistentVolumeClaim": "/api/v1", "Deployment": "/apis/apps/v1"}
	objects, accepted := render(t, everything), 0
	for name, object := range objects {
		// The two kinds of the Prometheus Operator need its definitions.
		if kind := object["kind"].(string); groups[kind] != "" {
			delete(object["metadata"].(map[string]any), "namespace")
			require.NoError(t, server.create(groups[kind]+"/namespaces/monitoring/"+strings.ToLower(kind)+"s", object), name)
			accepted++
		}
	}
	require.Equal(t, 5, accepted)

	pod := map[string]any{"metadata": map[string]any{"name": "natslag"}, "spec": at(objects["Deployment/natslag"], "spec", "template", "spec")}
	require.NoError(t, server.create("/api/v1/namespaces/monitoring/pods", pod))
	delete(pod["spec"].(map[string]any), "securityContext")
	require.ErrorContains(t, server.create("/api/v1/namespaces/monitoring/pods", pod), "PodSecurity", "the namespace does enforce its profile")
}
